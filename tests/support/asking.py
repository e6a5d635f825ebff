"""One named model on the scripted server, without the rest of the bridge."""

from bridge.config.models import Model
from bridge.config.sections import section, validate
from bridge.models.messages import ToolSpec
from bridge.models.model_call import ModelQuery
from bridge.models.named_model import NamedModel
from bridge.models.server import Connections
from heartbeat.judging.answer import Answer
from tests.support.clock import FakeClock

READ = ToolSpec("read", "Read a topic.", {"type": "object", "properties": {"topic": {"type": "string"}}})
VERDICT = Answer(
    "verdict",
    "Say whether to tell the user.",
    {"type": "object", "properties": {"tell": {"type": "boolean"}, "why": {"type": "string"}}, "required": ["tell"]},
)


class Asker:
    def __init__(self, server):
        self.clock = FakeClock()
        self.connections = Connections()
        self.counted = []
        self.warnings = []
        self._server = server
        self._memory = {}
        self.configure()

    def configure(self, **keys):
        settings = validate(section(Model), self._server.config(**keys))
        self.model = NamedModel("main", settings, self.connections, self.clock, self._memory)

    async def __call__(self, prompt="Is the door shut?", *, tools=(), **rest):
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        reply, self.warnings = await self.model.complete(ModelQuery(messages, tuple(tools), **rest), self)
        return reply

    def check(self):
        """There is no budget here."""

    def count(self, input_tokens, output_tokens):
        self.counted.append((input_tokens, output_tokens))
