"""The page that answers a question with quotations."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from logs.errors import BadInput
from recall.quoting import short_id
from recall.service.answers.ask import ask
from recall.service.answers.results import AskArguments
from recall.service.snippets import terms_of
from recall.viewer.params import caller_of, project_argument, project_choices, project_param
from recall.viewer.templates import render


def ask_page(request: Request) -> Response:
    project, question = project_param(request), request.query_params.get("q", "")
    form = {"projects": project_choices(request, project), "project": project}
    if not question.strip():
        return render(request, "ask", **form)
    try:
        answer = ask(caller_of(request), AskArguments(question, project=project_argument(request)))
    except BadInput as error:
        return render(request, "ask", 400, **form, error=str(error))
    return render(request, "ask", **form, answer=answer, terms=terms_of(question), short_id=short_id)


ROUTES = [Route("/ask", ask_page)]
