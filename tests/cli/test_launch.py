import gc

import pytest
from pydantic import BaseModel, ValidationError

from shelf.launch import quick_imports


def test_quick_imports_leaves_the_program_as_it_was():
    before = gc.isenabled(), gc.get_freeze_count(), dict(BaseModel.model_config)
    with quick_imports():

        class Inside(BaseModel):
            count: int

    assert (gc.isenabled(), gc.get_freeze_count(), BaseModel.model_config) == before
    with pytest.raises(ValidationError):
        Inside(count="many")
