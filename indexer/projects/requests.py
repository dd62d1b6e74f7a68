"""The requests that change which folders are one project."""

from logs.inbox.requests import Request


class MergeProjects(Request, tag="merge_projects"):
    old: list[str]
    new: str
    for_confined: bool = False


class SplitFolder(Request, tag="split_folder"):
    path: str
    project: str
    """Another folder of its project, which the leader may not have seen yet."""


class AdoptFolders(Request, tag="adopt_folders"):
    """Gives imported folders that this machine does not have the project that they had in the exporting store."""

    identities: dict[str, str]
