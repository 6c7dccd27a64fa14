import pytest


@pytest.fixture
def env(model):
    """For a stand-in agent whose provider is the scripted model, and for the proxy that `run` starts."""
    return {
        "STANDFAST_PORT": "0",
        "STANDFAST_UPSTREAM": f"{model.url}/v1",
        "OPENAI_BASE_URL": f"{model.url}/own",
    }
