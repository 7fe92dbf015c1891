import statistics
from dataclasses import dataclass

from toolcell_sdk import ToolError, tool


@dataclass
class Summary:
    mean: float
    median: float
    standard_deviation: float


@tool(read_only=True)
def summarize_numbers(numbers: list[float]) -> Summary:
    """Give the mean, the median and the sample standard deviation of a list of numbers.

    Args:
        numbers: The numbers to summarize.
    """
    if len(numbers) < 2:
        raise ToolError("A standard deviation needs at least two numbers.", suggestion="Pass more numbers.")
    return Summary(statistics.mean(numbers), statistics.median(numbers), statistics.stdev(numbers))
