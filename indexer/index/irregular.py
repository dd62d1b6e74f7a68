"""English forms that a stemmer cannot join, so that "what did we choose" finds "we chose"."""

_FORMS = """
become became; begin began begun; break broke broken; bring brought; build built; buy bought; catch caught;
child children; choose chose chosen; come came; draw drew drawn; drive drove driven; eat ate eaten;
fall fell fallen; feel felt; find found; fly flew flown; forget forgot forgotten; freeze froze frozen;
get got gotten; give gave given; go went gone; grow grew grown; hang hung; hear heard; hide hid hidden; hold held;
index indices; keep kept; know knew known; lose lost; make made; mean meant; meet met; override overrode overridden;
overwrite overwrote overwritten; pay paid; rebuild rebuilt; rewrite rewrote rewritten; run ran; say said;
see saw seen; sell sold; send sent; show shown; sing sang sung; sleep slept; speak spoke spoken; spend spent;
stick stuck; take took taken; teach taught; tell told; think thought; throw threw thrown;
understand understood; wear wore worn; write wrote written
"""

BASE_FORM = {form: forms[0] for forms in map(str.split, _FORMS.split(";")) for form in forms[1:]}
