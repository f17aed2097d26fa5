"""What is asked of the hub. The fallback goes through the real client, against a server on loopback."""

import http.server
import threading

import huggingface_hub.constants
import pytest
import transformers

from tinybert_mtl.encoders.backbone import DEFAULT, STAND_IN, USE_DEFAULT, resolve_backbone


@pytest.fixture
def hub(monkeypatch, tmp_path):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(server.status)
            self.send_header("ETag", '"abc"')
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("Content-Length", "2")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", address)
    monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/{filename}")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(("status", "expected"), [(200, DEFAULT), (403, STAND_IN), (404, STAND_IN)])
def test_only_a_refusal_brings_the_stand_in(hub, capsys, status, expected):
    hub.status = status
    assert resolve_backbone(USE_DEFAULT) == expected
    assert ("stand-in" in capsys.readouterr().out) == (expected == STAND_IN)


def test_a_name_the_user_gave_never_falls_back(hub):
    hub.status = 403
    assert resolve_backbone(DEFAULT) == DEFAULT


def test_a_server_fault_never_falls_back(hub):
    hub.status = 500
    with pytest.raises(OSError, match="Could not reach"):
        resolve_backbone(USE_DEFAULT)


def test_a_network_failure_never_falls_back(hub):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(OSError, match="Could not reach"):
        resolve_backbone(USE_DEFAULT)


def test_a_loaded_model_would_fetch_no_code_for_a_gpu(backbone):
    assert not transformers.AutoModel.from_pretrained(backbone).use_kernels
