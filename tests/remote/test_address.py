import os
from pathlib import Path

import pytest

from flaketui.remote.address import Address, locate
from flaketui.store.git.repo import Repo
from tests.remote.server import forget_github
from tests.support import git, needs_git, write


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    forget_github(monkeypatch, os.environ)


@needs_git
@pytest.mark.parametrize(
    ("url", "api"),
    [
        ("https://github.com/acme/my.shop.git", "https://api.github.com"),
        ("https://me:pw@github.com/acme/my.shop/", "https://api.github.com"),
        ("git@github.com:acme/my.shop.git", "https://api.github.com"),
        ("git@github-work:acme/my.shop", "https://api.github.com"),
        ("ssh://git@git.example.com:2222/acme/my.shop.git", "https://git.example.com/api/v3"),
        ("https://acme.ghe.com/acme/my.shop", "https://api.acme.ghe.com"),
    ],
)
def test_the_remote_names_the_repository_and_its_api(url, api):
    git("init")
    git("remote", "add", "origin", url)
    address = locate(Repo.around(Path.cwd()), "7", None)
    assert (address.api, address.slug, address.run) == (api, "acme/my.shop", 7)


def test_a_token_goes_only_to_the_host_that_it_was_set_up_for(monkeypatch):
    monkeypatch.setenv("PATH", "")
    for name in ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN"):
        monkeypatch.setenv(name, name)
    monkeypatch.setenv("GH_HOST", "git.example.com")
    hosts = "github.com", "git.example.com", "other.example.com"
    tokens = [Address(host, "a/b").token() for host in hosts]
    assert tokens == ["GH_TOKEN", "GH_ENTERPRISE_TOKEN", None]


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for gh is a shell script")
def test_gh_is_asked_for_its_own_login_to_that_host(monkeypatch):
    os.chmod(write("bin/gh", '#!/bin/sh\necho "$1-$2-$4$GH_ENTERPRISE_TOKEN"\n'), 0o755)
    monkeypatch.setenv("PATH", os.path.abspath("bin"))
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "for-another-host")
    assert Address("git.example.com", "a/b").token() == "auth-token-git.example.com"
