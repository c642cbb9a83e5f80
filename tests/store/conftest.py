import pytest


@pytest.fixture
def paste(tmp_path):
    def save(text, name="pasted.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save
