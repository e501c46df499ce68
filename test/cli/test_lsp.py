import json
import subprocess

import pytest

from twcli import BIN, ROOT

SOURCE = """tile.import "geglu.mlir"
tile.op @f(%x: view<N x f32>) -> (%y: view<N x f32>) grid(1) {
  %v = load %x[0] : tile<64 x f32>
  %s = reduce add %v along 0
  store @gelu(%v) / %s, %y[0]
}
"""


def converse(uri, *messages):
    """Sends the messages about one document, and gives the server's."""
    if not (BIN / "tw-lsp").exists():
        pytest.skip("needs tw-lsp, which is not installed")
    sent = [{"id": 0, "method": "initialize", "params": {"capabilities": {}}}]
    for version, (method, params) in enumerate(messages):
        document = {"uri": uri, "version": version, **params.pop("document", {})}
        params["textDocument"] = document
        sent.append({"method": f"textDocument/{method}", "params": params})
        if not method.startswith("did"):
            sent[-1]["id"] = len(sent)
    sent += [{"id": -1, "method": "shutdown"}, {"method": "exit"}]
    texts = [json.dumps({"jsonrpc": "2.0", **message}).encode() for message in sent]
    stream = b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(t), t) for t in texts)
    done = subprocess.run(
        [BIN / "tw-lsp"], input=stream, capture_output=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    parts = done.stdout.split(b"Content-Length:")[1:]
    return [json.loads(part.partition(b"\r\n\r\n")[2]) for part in parts][1:-1]


def opened(text):
    return "didOpen", {"document": {"languageId": "mlir", "text": text}}


def changed(text):
    return "didChange", {"contentChanges": [{"text": text}]}


def at(method, line, character):
    return method, {"position": {"line": line, "character": character}}


def test_diagnostics_follow_edits(tmp_path):
    broken = SOURCE.replace("along 0", "along 2")
    uri = (tmp_path / "f.mlir").as_uri()
    replies = converse(uri, opened(SOURCE), changed(broken), changed(SOURCE))
    before, (error,), after = (reply["params"]["diagnostics"] for reply in replies)
    assert before == after == []
    assert "cannot reduce along axis 2" in error["message"]
    assert error["range"]["start"]["line"] == 3


def test_warnings(tmp_path):
    text = SOURCE.replace("  %s =", "  %half = N // 2\n  %s =")
    (reply,) = converse((tmp_path / "f.mlir").as_uri(), opened(text))
    (warning,) = reply["params"]["diagnostics"]
    assert warning["severity"] == 2
    assert "'// 2' is a comment" in warning["message"]
    assert warning["range"]["start"] == {"line": 3, "character": 12}


def test_hover_and_definition(tmp_path):
    uri = (tmp_path / "f.mlir").as_uri()
    asked = at("hover", 2, 3), at("hover", 4, 15), at("definition", 4, 21)
    _, defined, used, place = converse(uri, opened(SOURCE), *asked)
    for reply in defined, used:
        assert "tile<64 x f32>" in reply["result"]["contents"]["value"]
    assert place["result"][0]["range"]["start"]["line"] == 3


@pytest.mark.parametrize(
    "path",
    [*ROOT.glob("ops/*.mlir"), *ROOT.glob("examples/tutorial/*.mlir")],
    ids=lambda path: path.name,
)
def test_real_files_can_be_explored(path):
    text = path.read_text()
    places = [
        at(method, number, column)
        for number, line in enumerate(text.splitlines())
        for column in range(3, len(line), 13)
        for method in ("hover", "references")
    ]
    first, *replies = converse(path.as_uri(), opened(text), *places)
    assert first["params"]["diagnostics"] == []
    assert len(replies) == len(places)
    assert any(reply["result"] for reply in replies)


def test_completion_and_half_typed_text(tmp_path):
    uri = (tmp_path / "f.mlir").as_uri()
    ends = range(1, len(SOURCE), 3)
    edits = [changed(SOURCE[:end]) for end in ends]
    assert len(converse(uri, opened(""), *edits)) == len(edits) + 1
    places = [
        at("completion", number, column)
        for number, line in enumerate(SOURCE.splitlines())
        for column in range(len(line) + 1)
    ]
    assert len(converse(uri, opened(SOURCE), *places)) == len(places) + 1
