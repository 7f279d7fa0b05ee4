"""Answers a body of TF Serving's REST API from a shipped model's SavedModel, with no server."""

import functools
import io
import json
import re

from tests.support import ROOT, session_of

_session = functools.cache(session_of)


def urlopen(url, data):
    name, body = re.fullmatch(r".*/v1/models/(\w+):predict", url)[1], json.loads(data)
    rows = body.get("instances")
    inputs = {key: [row[key] for row in rows] for key in rows[0]} if rows else body["inputs"]
    serve = _session(ROOT / "saved_models" / name / "serving" / "1")
    (values,) = serve(body["signature_name"], inputs).values()  # a sole output comes unnamed
    return io.StringIO(json.dumps({"predictions" if rows else "outputs": values.tolist()}))
