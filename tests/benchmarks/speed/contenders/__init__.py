"""The same job in each tool. `run(url, calls, folder)` sets the tool up, and gives the seconds of the job."""
