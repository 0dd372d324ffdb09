"""Runs a study: opens its folder, makes its calls, and gathers what its report needs."""
