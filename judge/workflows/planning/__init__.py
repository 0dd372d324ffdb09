"""Works out a study's calls, cost and power before anything is spent."""
