"""What /metrics reports. No label holds anything that a customer wrote."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from qabot.runs.bot import Bot

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Metrics:
    def __init__(self, bot: Bot) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("qabot_requests", "HTTP requests.", ["route", "status"], registry=registry)
        self.seconds = Histogram("qabot_request_seconds", "Their time.", ["route"], registry=registry, buckets=SECONDS)
        self.questions = Counter("qabot_questions", "Questions, by outcome.", ["outcome"], registry=registry)
        self.feedback = Counter("qabot_feedback", "Reports on replies.", ["helpful"], registry=registry)
        self.stale = Gauge("qabot_stale", "1 while the run's newest version cannot be loaded.", registry=registry)
        Gauge("qabot_answers", "Answers in the index.", registry=registry).set_function(lambda: len(bot.run.index))
