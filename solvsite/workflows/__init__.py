"""The Python API: each workflow joins the stages for one task."""
