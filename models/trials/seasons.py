"""The seasons in which a trial was scored, which south of the equator and in winter crops cross New Year."""

import numpy as np

YEAR = 365.25  # days
CLEARLY = 1.5  # times as long
LONGEST_INTERVAL = 90  # days between two scores of a season
LONGEST_YEAR = 366  # days


def seasons(days: np.ndarray, years: np.ndarray) -> np.ndarray:
    """Return each score's season, named by the calendar year in which it began.

    Seasons part at the time of year that goes longest unscored. A trial that is scored all year round keeps its years.

    >>> seasons(np.array([320, 350, 380, 685, 715, 745]), np.array([2023, 2023, 2024, 2024, 2024, 2025])).tolist()
    [2023, 2023, 2023, 2024, 2024, 2024]
    """
    dates, first = np.unique(days, return_index=True)
    gaps = np.diff(dates)
    new_years = np.diff(years[first])
    if not (new_years == 1).any() or (new_years < 0).any():  # the days start anew each season, or no year ends
        return years
    new_year_gap = gaps[new_years == 1].min()
    if np.ptp(dates) < YEAR - 1:
        other_gaps = np.append(gaps[new_years == 0], YEAR - np.ptp(dates))
        return years if new_year_gap > CLEARLY * other_gaps.max() else np.full(len(years), years.min())
    times_of_year = np.sort(dates % YEAR)
    rests = np.diff(times_of_year, append=times_of_year[0] + YEAR)
    if rests.max() <= CLEARLY * new_year_gap:
        return years
    start = times_of_year[rests.argmax()] + rests.max() / 2
    numbers = np.floor((days - start) / YEAR).astype(int)
    return numbers + (years - numbers).min()


def restart_at_new_year(days: np.ndarray, years: np.ndarray) -> bool:
    """Return whether these are days of the year, in one season that runs from the end of a year into the next.

    >>> restart_at_new_year(np.array([335, 350, 15, 30]), np.array([2023, 2023, 2024, 2024]))
    True
    """
    if np.ptp(years) != 1 or days.max() > LONGEST_YEAR:
        return False
    before, after = days[years == years.min()], days[years == years.max()]
    return bool(after.max() < before.min() and YEAR - before.max() + after.min() < LONGEST_INTERVAL)
