"""Writes the types, bounds and generics of rustdoc's JSON as Rust that a user's crate can compile."""

from dataclasses import dataclass, field, replace
from typing import Any

Json = dict[str, Any]

STANDARD_CRATES = {"core", "alloc", "std"}


def tagged(value: Any) -> tuple[str, Any]:
    """The name and the content of one of rustdoc's enum values."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def angled(parts: list[str]) -> str:
    return f"<{', '.join(parts)}>" if parts else ""


def foreign_path(defined: list[str]) -> str:
    """The public path of another project's item. rustdoc gives only where it is defined."""
    crate, name = defined[0], defined[-1]
    if crate in STANDARD_CRATES:
        return f"std::{defined[1]}::{name}"
    crate = crate.removesuffix("_core")
    if crate in ("serde", "tokio", "tokio_util"):
        return f"{crate}::{defined[1]}::{name}"
    return f"{crate}::{name}"


@dataclass(frozen=True)
class Syntax:
    # One crate's `paths` table.
    paths: Json
    # The public path of each of the workspace's items, by the path at which it is defined.
    public: dict[str, str]
    # What to write for `Self` and its associated types.
    aliases: dict[str, str] = field(default_factory=dict)
    # What to write for a lifetime that the source leaves out.
    elided: str = "'_"

    def path(self, path: Json, more: tuple[str, ...] = ()) -> str:
        defined = self.paths[str(path["id"])]["path"]
        name = self.public.get("::".join(defined)) or foreign_path(defined)
        if not path["args"]:
            return name + angled(list(more))
        kind, arguments = tagged(path["args"])
        if kind == "parenthesized":
            return name + self.call(arguments["inputs"], arguments["output"])
        parts = [self.argument(argument) for argument in arguments["args"]]
        parts += [self.constraint(constraint) for constraint in arguments["constraints"]]
        return name + angled([*parts, *more])

    def call(self, inputs: list[Json], output: Json | None) -> str:
        inner = replace(self, elided="'_")
        result = f" -> {inner.type(output)}" if output else ""
        return f"({', '.join(map(inner.type, inputs))}){result}"

    def argument(self, argument: Json) -> str:
        kind, value = tagged(argument)
        if kind == "const":
            return str(value["expr"])
        return self.lifetime(value) if kind == "lifetime" else self.type(value)

    def constraint(self, constraint: Json) -> str:
        kind, value = tagged(constraint["binding"])
        if kind == "equality":
            return f"{constraint['name']} = {self.type(value['type'])}"
        return f"{constraint['name']}: {self.bounds(value)}"

    def lifetime(self, name: str | None) -> str:
        return self.elided if name in (None, "'_") else str(name)

    def binder(self, parameters: list[Json]) -> str:
        names = [parameter["name"] for parameter in parameters]
        return f"for{angled(names)} " if names else ""

    def bounds(self, bounds: list[Json]) -> str:
        return " + ".join(map(self.bound, bounds))

    def bound(self, bound: Json) -> str:
        kind, value = tagged(bound)
        if kind == "outlives":
            return self.lifetime(value)
        if kind == "use":
            return f"use<{', '.join(tagged(captured)[1] for captured in value)}>"
        maybe = "?" if value["modifier"] == "maybe" else ""
        return self.binder(value["generic_params"]) + maybe + self.path(value["trait"])

    def pointee(self, target: Json) -> str:
        text = self.type(target)
        return f"({text})" if text.startswith(("dyn ", "impl ")) else text

    def type(self, type_: Json) -> str:
        match tagged(type_):
            case "resolved_path", path:
                return self.path(path)
            case "generic", name:
                return self.aliases.get(name, str(name))
            case "primitive", name:
                return "!" if name == "never" else str(name)
            case "tuple", members:
                comma = "," if len(members) == 1 else ""
                return f"({', '.join(map(self.type, members))}{comma})"
            case "slice", element:
                return f"[{self.type(element)}]"
            case "array", array:
                return f"[{self.type(array['type'])}; {array['len']}]"
            case "borrowed_ref", reference:
                lifetime = f"{self.lifetime(reference['lifetime'])} ".replace("'_ ", "")
                mutable = "mut " if reference["is_mutable"] else ""
                return f"&{lifetime}{mutable}{self.pointee(reference['type'])}"
            case "impl_trait", bounds:
                return f"impl {self.bounds(bounds)}"
            case "dyn_trait", dynamic:
                parts = [
                    self.binder(each["generic_params"]) + self.path(each["trait"])
                    for each in dynamic["traits"]
                ]
                if dynamic["lifetime"]:
                    parts.append(self.lifetime(dynamic["lifetime"]))
                return f"dyn {' + '.join(parts)}"
            case "function_pointer", pointer:
                inputs = [input_type for _, input_type in pointer["sig"]["inputs"]]
                call = self.call(inputs, pointer["sig"]["output"])
                return f"{self.binder(pointer['generic_params'])}fn{call}"
            case "qualified_path", projection:
                return f"{self.type(projection['self_type'])}::{projection['name']}"
        raise ValueError(f"teach rust_syntax.py this kind of type: {type_}")

    def parameters(self, *all_generics: Json) -> list[str]:
        """The declarations of generic parameters, lifetimes first."""
        lifetimes, others = [], []
        for parameter in (each for generics in all_generics for each in generics["params"]):
            name, (kind, detail) = parameter["name"], tagged(parameter["kind"])
            if kind == "lifetime":
                lifetimes.append(f"{name}: {' + '.join(detail['outlives'])}".removesuffix(": "))
            elif kind == "const":
                others.append(f"const {name}: {self.type(detail['type'])}")
            elif not detail["is_synthetic"]:
                others.append(f"{name}: {self.bounds(detail['bounds'])}".removesuffix(": "))
        return lifetimes + others

    def where(self, *all_generics: Json) -> str:
        clauses = []
        for generics in all_generics:
            for kind, clause in map(tagged, generics["where_predicates"]):
                if kind == "lifetime_predicate":
                    clauses.append(f"{clause['lifetime']}: {' + '.join(clause['outlives'])}")
                else:
                    subject = self.binder(clause["generic_params"]) + self.type(clause["type"])
                    clauses.append(f"{subject}: {self.bounds(clause['bounds'])}")
        return f" where {', '.join(clauses)}" if clauses else ""
