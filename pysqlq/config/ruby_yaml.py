"""YAML as Ruby reads it, where that differs from PyYAML."""

import re
from typing import Any

import yaml


class _Loader(yaml.SafeLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        """An anchor's name may be given again, and then stands for the later value."""
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.current_event.anchor, None)
        return super().compose_node(parent, index)

    def construct_symbol(self, node: Any) -> str:
        """Python has no symbols, so :mail becomes "mail"."""
        return str(node.value).removeprefix(":")


_Loader.add_implicit_resolver("!ruby/symbol", re.compile(r":\w+\Z"), [":"])
_Loader.add_constructor("!ruby/symbol", _Loader.construct_symbol)


def load(text: str) -> Any:
    return yaml.load(text, _Loader)
