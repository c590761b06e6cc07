"""Water models: their training database, votes, calibration and files."""
