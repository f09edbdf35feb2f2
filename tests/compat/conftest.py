"""Tests that what worked with a release still does. docs/compatibility.md describes them."""

import pytest
from releases import RELEASES


@pytest.fixture(scope="module", params=RELEASES, ids=str)
def release(request):
    return request.param
