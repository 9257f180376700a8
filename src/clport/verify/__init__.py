"""Checks ports on devices: that they build, match their originals, and have no fault that Oclgrind finds."""

from clport.verify.drafts import draft_launches
from clport.verify.results import Report, Result
from clport.verify.tree import verify

__all__ = ["Report", "Result", "draft_launches", "verify"]
