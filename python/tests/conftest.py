import pytest


@pytest.fixture
def quick_compiles(monkeypatch, tmp_path):
    import steps
    import torch

    from haversack.torch._private import compiler

    torch._dynamo.reset()
    torch.manual_seed(0)
    monkeypatch.setattr(compiler, "cache_folder", lambda: tmp_path)
    steps.skip_code_generation(monkeypatch.setattr)
