import pytest
import yaml


class Household:
    """The bridge with the scripted model, and short ways to have it take a turn."""

    def __init__(self, home, model):
        self.home = home
        self.model = model

    def config(self, job=None, **sections):
        jobs = {"task": {"schedule": "0 7 1 6 *", "prompt": "Look after the house.", **(job or {})}}
        sections = {"models": {"main": self.model.config()}, **sections, "jobs": jobs | sections.get("jobs", {})}
        return yaml.safe_dump(sections, sort_keys=False)

    async def start(self, job=None, **sections):
        await self.home.start(self.config(job, **sections))

    async def run(self, *replies, job="task"):
        """The result of a run in which the model gives these replies."""
        self.model.reply(*replies)
        await self.home.ask("job/run", id=job)
        return self.home.results(job)[-1]

    async def chat(self, text, *replies, chat="12345", channel="telegram"):
        self.model.reply(*replies)
        await self.home.publish(f"heartbeat2mqtt/chat/{channel}", {"text": text, "chat": chat})
        return self.home.results("agent.chat")[-1]

    @property
    def outputs(self):
        """What the model last got back from its tools."""
        return [message["content"] for message in self.model.requests[-1].messages if message["role"] == "tool"]


@pytest.fixture
def house(home, model):
    return Household(home, model)
