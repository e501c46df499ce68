"""Ops written in Python. Everything here is internal but what `tilewright` exports.

The compiler (frontend/python) runs an op's syntax tree, and this package only
writes that tree out. The functions that ops call, such as `mean`, are plain Python
over the few in `intrinsics`, and are inlined like a user's own.
"""
