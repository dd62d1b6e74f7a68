"""Every way of writing a remote gives one identity, which holds no credential."""

import pytest

from logs.remotes import normalized_remote, remote_of
from tests.support.repositories import SHOP, repository


@pytest.mark.parametrize(
    "address",
    [
        SHOP,
        "https://example.com/acme/shop/",
        "https://Example.COM:8443/Acme/Shop.git/",
        "git@example.com:acme/shop.git",
        "example.com:acme/shop",
        "ssh://git@example.com:2222/acme/shop.git",
        "git+ssh://git@example.com/acme/shop",
        "https://ghp_secret@example.com/acme/shop.git",
        "https://ann:secret@example.com/acme/shop.git",
        "https://ann@corp.example:se/cr@et#?@example.com/acme/shop.git",
        "https://example.com/acme/shop.git?access_token=secret",
    ],
)
def test_one_repository_has_one_remote(address):
    assert normalized_remote(address) == "example.com/acme/shop"


@pytest.mark.parametrize("address", ["", "/srv/shop.git", "../shop", "C:\\code\\shop", "file:///srv/shop", "https://"])
def test_what_names_no_host_is_no_remote(address):
    assert normalized_remote(address) is None


@pytest.mark.parametrize(
    "config",
    [
        f'\ufeff[remote "origin"]\r\n\turl = {SHOP}\r\n',
        f'[remote "fork"]\n url = git@example.com:me/shop\n[Remote "origin"]\n pushurl = x:y\n URL="{SHOP}" ; ours\n',
        f'[remote "upstream"]\nurl={SHOP} # the only one\n[branch "main"]\nurl = other:thing\n',
        f'# [remote "origin"]\n# url = old:place\n[remote "origin"] url = {SHOP}',
    ],
)
def test_a_config_file_is_read_as_git_reads_it(home, config):
    (repository(home.project) / ".git" / "config").write_bytes(config.encode())
    assert remote_of(str(home.project)) == "example.com/acme/shop"


def test_a_clone_of_a_folder_has_that_folders_remote_or_else_its_path(home):
    first = repository(home.root / "first")
    second = repository(home.root / "second", "../first")
    assert remote_of(str(first)) is None and remote_of(str(second)) == str(first)
    repository(first, SHOP)
    assert remote_of(str(second)) == "example.com/acme/shop"
