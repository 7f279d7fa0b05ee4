"""Answers a body of TF Serving's REST API from a shipped model's SavedModel, with no server."""

import base64
import functools
import io
import json
import re
from pathlib import Path

from tests.support import ROOT, session_of

_session = functools.cache(session_of)


def urlopen(url, data):
    """A model called `run` is that folder of the working folder."""
    name, body = re.fullmatch(r".*/v1/models/(\w+):predict", url)[1], json.loads(data)
    rows = body.get("instances")
    if rows and "b64" in rows[0]:
        inputs = {"examples": [base64.b64decode(row["b64"]) for row in rows]}
    else:
        inputs = {key: [row[key] for row in rows] for key in rows[0]} if rows else body["inputs"]
    folder = Path(name).absolute() if name == "run" else ROOT / "saved_models" / name
    outputs = _session(folder / "serving" / "1")(
        body.get("signature_name", "serving_default"), inputs
    )
    (values,) = outputs.values()  # a sole output comes unnamed
    return io.StringIO(json.dumps({"predictions" if rows else "outputs": values.tolist()}))
