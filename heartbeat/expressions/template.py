"""Message templates, with the tags `if`, `for` and `set`."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any

from cron.text import encodable
from heartbeat.expressions.compiler import Compiler
from heartbeat.expressions.errors import ExpressionError, TooMuchWork
from heartbeat.expressions.evaluation import Evaluation
from heartbeat.expressions.expression import Parsed
from heartbeat.expressions.jinja import Missing, Undefined, nodes, parse_template
from heartbeat.expressions.kinds import describe
from heartbeat.expressions.scope import MEMBER_FACTS, MEMBER_NAMES, Scope
from heartbeat.expressions.syntax import check_depth, subject, walk

MAX_OUTPUT_LENGTH = 16_000
# How far back `since` and `steady` look, unless they are compared with a number.
_LOOKBACK = timedelta(days=1)

Block = Callable[[Evaluation], str]


class Template(Parsed):
    def __init__(self, source: str) -> None:
        super().__init__(source)
        tree = parse_template(self.source)
        check_depth(tree)
        compiler = Compiler(_LOOKBACK)
        tags = _TagCompiler(compiler)
        self._text = tags.block(tree.body)
        self._assigned = tags.assigned
        self._note_reads(tree, [compiler], tags.own_names)

    def render(self, scope: Scope) -> str:
        """Returns the text, in which a missing value reads `unknown`. Calculating with one raises ExpressionError."""
        evaluation = Evaluation(scope, False)
        given = {*scope.watches, *((*MEMBER_NAMES, *MEMBER_FACTS) if scope.key else ()), "script", "now"}
        unset = {name: Missing(f"'{name}' is not set") for name in self._assigned if name not in given}
        evaluation.names.update(unset)
        evaluation.read(each for each in self._inputs if each.text not in unset)
        text: str = evaluation.run(self._text)
        if len(text) > MAX_OUTPUT_LENGTH:
            raise TooMuchWork(f"it makes more than {MAX_OUTPUT_LENGTH:,} characters")
        return encodable(text).strip()


class _TagCompiler:
    def __init__(self, compiler: Compiler) -> None:
        self.assigned: set[str] = set()
        self.own_names: set[str] = set()
        """Those that are assigned before they are read, unlike `t` in `{% set t = t | round %}`."""
        self._compiler = compiler

    def block(self, body: Iterable[nodes.Node]) -> Block:
        parts = [self._statement(node) for node in body]
        return lambda run: "".join([part(run) for part in parts])

    def _statement(self, node: nodes.Node) -> Block:
        match node:
            case nodes.Output():
                return self.block(node.nodes)
            case nodes.TemplateData():
                return lambda _: node.data
            case nodes.Expr():
                return self._compiler.text(node)
            case nodes.If():
                return self._if(node)
            case nodes.For():
                return self._for(node)
            case nodes.Assign():
                return self._set(node)
        raise ValueError("of Jinja's tags, only if, for and set are offered")

    def _if(self, node: nodes.If) -> Block:
        branches = []
        for branch in (node, *node.elif_):
            assert isinstance(branch.test, nodes.Expr)
            branches.append((self._compiler.truth(branch.test), self.block(branch.body)))
        otherwise = self.block(node.else_)
        return lambda run: next((body for holds, body in branches if holds(run)), otherwise)(run)

    def _set(self, node: nodes.Assign) -> Block:
        assert isinstance(node.node, nodes.Expr)
        value, assign = self._compiler.value(node.node), self._target(node.target)

        def set_(run: Evaluation) -> str:
            assign(value(run), run)
            return ""

        return set_

    def _for(self, node: nodes.For) -> Block:
        if node.recursive:
            raise ValueError("a loop cannot be recursive")
        assert isinstance(node.iter, nodes.Expr)
        items_of, about, assign = self._compiler.value(node.iter), subject(node.iter), self._target(node.target)
        wanted = self._compiler.truth(node.test) if isinstance(node.test, nodes.Expr) else None
        self._declare("loop")
        body, otherwise = self.block(node.body), self.block(node.else_)
        steps_each = sum(1 + len(getattr(each, "data", "")) // 200 for each in walk(node))

        def loop(run: Evaluation) -> str:
            items, outer = items_of(run), run.names
            if not isinstance(items, str | list | tuple | dict | Undefined):
                raise ExpressionError(f"{run.seen(about, items)}, which has no items to loop over")
            run.steps.spend(len(items) * steps_each)

            def enter(item: Any) -> Evaluation:
                """What is set in one round is gone in the next."""
                run.names = dict(outer)
                assign(item, run)
                return run

            chosen = [item for item in items if not wanted or wanted(enter(item))]
            texts = []
            for index, item in enumerate(chosen):
                enter(item).names["loop"] = _loop_names(index, len(chosen))
                texts.append(body(run))
            run.names = dict(outer)
            text = "".join(texts) if chosen else otherwise(run)
            run.names = outer
            return text

        return loop

    def _target(self, node: nodes.Node) -> Callable[[Any, Evaluation], None]:
        if isinstance(node, nodes.Name):
            self._declare(node.name)
            return lambda value, run: run.names.update({node.name: value})
        if not isinstance(node, nodes.Tuple):
            raise ValueError("only a plain name can be set; namespaces are not offered")
        targets = [self._target(item) for item in node.items]

        def unpack(values: Any, run: Evaluation) -> None:
            if not isinstance(values, str | list | tuple | dict | Undefined) or len(values) != len(targets):
                raise ExpressionError(f"{describe(values)} cannot be split into {len(targets)} names")
            for target, value in zip(targets, values, strict=True):
                target(value, run)

        return unpack

    def _declare(self, name: str) -> None:
        self.assigned.add(name)
        if name not in self._compiler.variables:
            self.own_names.add(name)


def _loop_names(index: int, length: int) -> dict[str, int]:
    return {"index": index + 1, "index0": index, "first": index == 0, "last": index == length - 1, "length": length}
