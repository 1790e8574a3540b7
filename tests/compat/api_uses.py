"""Turns rustdoc's JSON into lines of Rust, each of which uses one public item as a caller may."""

from collections.abc import Iterator
from dataclasses import replace

from rust_syntax import Json, Syntax, angled, tagged

NO_GENERICS: Json = {"params": [], "where_predicates": []}
# rustdoc does not say whether a future or an `impl Trait` is Send, so the compiler is asked.
PROBE = " // Send"
IGNORED_TRAITS = {
    "Drop",
    "Freeze",
    "RefUnwindSafe",
    "StructuralPartialEq",
    "TrivialClone",
    "Unpin",
    "UnsafeUnpin",
    "UnwindSafe",
}


def exports(crate: Json, module: Json, prefix: str) -> Iterator[tuple[str, int, Json | None]]:
    """Each public path under a module, with its item's id, and the item if this crate defines it."""
    for member_id in module["inner"]["module"]["items"]:
        item = crate["index"][str(member_id)]
        name, item_id = item["name"], member_id
        if use := item["inner"].get("use"):
            name, item_id = use["name"], use["id"]
            item = crate["index"].get(str(item_id))
            if use["is_glob"]:
                yield from exports(crate, item, prefix)
                continue
        yield f"{prefix}::{name}", item_id, item
        if item and "module" in item["inner"]:
            yield from exports(crate, item, f"{prefix}::{name}")


def root_exports(crate: Json) -> list[tuple[str, int, Json | None]]:
    root = crate["index"][str(crate["root"])]
    return sorted(exports(crate, root, root["name"]), key=lambda export: export[0])


def uses(crates: list[Json]) -> Iterator[str]:
    public: dict[str, str] = {}
    for crate in crates:
        for path, item_id, item in root_exports(crate):
            if item:
                public.setdefault("::".join(crate["paths"][str(item_id)]["path"]), path)
    for crate in crates:
        writer = Writer(crate["index"], Syntax(crate["paths"], public))
        for path, _, item in root_exports(crate):
            yield f"\nuse {path} as _;"
            for line in writer.item(path, item) if item else []:
                code, probe, _ = line.partition(PROBE)
                yield f"const _: () = {{ {code} }};{probe}"


def is_exhaustive(item: Json) -> bool:
    return "non_exhaustive" not in item["attrs"]


class Writer:
    def __init__(self, index: Json, syntax: Syntax) -> None:
        self.index, self.syntax = index, syntax

    def items(self, ids: list[int | None]) -> list[Json]:
        return [self.index[str(item_id)] for item_id in ids if item_id is not None]

    def check(self, generics: Json, inputs: str, output: str, body: str) -> str:
        parameters, where = angled(self.syntax.parameters(generics)), self.syntax.where(generics)
        result = f" -> {output}" if output else ""
        return f"fn f{parameters}({inputs}){result}{where} {{ {body} }}"

    def item(self, path: str, item: Json) -> Iterator[str]:
        kind, inner = tagged(item["inner"])
        generics = inner.get("generics", NO_GENERICS) if isinstance(inner, dict) else NO_GENERICS
        full = path + angled([parameter["name"] for parameter in generics["params"]])
        if kind == "function":
            yield from self.function(path, inner, NO_GENERICS, self.syntax)
        elif kind == "constant":
            yield f"const C: {self.syntax.type(inner['type'])} = {path};"
        elif kind == "type_alias":
            yield self.check(generics, f"v: {full}", self.syntax.type(inner["type"]), "v")
        elif kind == "trait":
            yield from self.trait(full, inner)
        elif kind == "struct":
            yield self.check(generics, f"v: {full}", "", self.fields(path, item))
        elif kind == "enum":
            variants = self.items(inner["variants"])
            for variant in variants:
                body = self.fields(f"{path}::{variant['name']}", variant)
                yield self.check(generics, f"v: {full}", "", body)
            if is_exhaustive(item) and not inner["has_stripped_variants"]:
                arms = " | ".join(f"{path}::{variant['name']} {{ .. }}" for variant in variants)
                yield self.check(generics, f"v: {full}", "", f"match v {{ {arms} => () }}")
        elif kind != "module":
            raise ValueError(f"teach api_uses.py about the {kind} {path}")
        if kind in ("struct", "enum"):
            yield from self.impls(inner["impls"])

    def fields(self, path: str, item: Json) -> str:
        """Takes a struct or a variant apart, with no `..` if callers may build it."""
        shape, detail = tagged(tagged(item["inner"])[1]["kind"])
        if isinstance(detail, dict):
            ids, hides = detail["fields"], detail["has_stripped_fields"]
        else:
            ids = detail or []
            hides = None in ids
        fields = self.items(ids)
        is_whole = is_exhaustive(item) and not hides
        bindings = [f"{field['name']}: f{n}" for n, field in enumerate(fields)]
        pattern = f"{path} {{ {', '.join(bindings if is_whole else [*bindings, '..'])} }}"
        if is_whole and detail is None:
            pattern = path
        elif is_whole and shape == "tuple":
            pattern = f"{path}({', '.join(f'f{n}' for n in range(len(fields)))})"
        types = [self.syntax.type(field["inner"]["struct_field"]) for field in fields]
        checks = "".join(f" is::<{type_}>(f{n});" for n, type_ in enumerate(types))
        return f"if let {pattern} = v {{{checks} }}"

    def impls(self, ids: list[int | None]) -> Iterator[str]:
        traits: dict[tuple[str, str], tuple[Json, list[str]]] = {}
        for impl in (item["inner"]["impl"] for item in self.items(ids)):
            if impl["blanket_impl"] or impl["is_negative"]:
                continue
            owner = replace(self.syntax, elided="'this").type(impl["for"])
            generics = impl["generics"]
            if "'this" in owner:
                this = {"name": "'this", "kind": {"lifetime": {"outlives": []}}}
                generics = {**generics, "params": [this, *generics["params"]]}
            syntax = replace(self.syntax, aliases={"Self": owner})
            members = self.items(impl["items"])
            if not impl["trait"]:
                for member in members:
                    kind, inner = tagged(member["inner"])
                    path = f"<{owner}>::{member['name']}"
                    if kind == "function":
                        yield from self.function(path, inner, generics, syntax)
                    else:
                        yield f"const C: {syntax.type(inner['type'])} = {path};"
            elif impl["trait"]["path"].split("::")[-1] not in IGNORED_TRAITS:
                associated = tuple(
                    f"{member['name']} = {syntax.type(member['inner']['assoc_type']['type'])}"
                    for member in members
                    if "assoc_type" in member["inner"]
                )
                bound = replace(syntax, elided="'static").path(impl["trait"], associated)
                key = owner, self.check(generics, "", "", "")
                traits.setdefault(key, (generics, []))[1].append(bound)
        for (owner, _), (generics, bounds) in traits.items():
            yield self.check(generics, f"v: {owner}", f"impl {' + '.join(sorted(bounds))}", "v")

    def function(self, path: str, function: Json, outer: Json, syntax: Syntax) -> Iterator[str]:
        """Wraps a function in one of the released signature."""
        signature, header = function["sig"], function["header"]
        parameters = syntax.parameters(outer, function["generics"])
        inputs = [syntax.type(type_) for _, type_ in signature["inputs"]]
        output_syntax = syntax
        # A method's result borrows from `self`, which a free function has to spell out.
        receiver = dict(signature["inputs"]).get("self", {})
        if "borrowed_ref" in receiver:
            lifetime = receiver["borrowed_ref"]["lifetime"] or "'s"
            parameters = ["'s", *parameters] if lifetime == "'s" else parameters
            output_syntax = replace(syntax, elided=lifetime)
            inputs[0] = output_syntax.type(receiver)
        output = f" -> {output_syntax.type(signature['output'])}" if signature["output"] else ""
        declared = ", ".join(f"a{n}: {type_}" for n, type_ in enumerate(inputs))
        head = f"fn f{angled(parameters)}({declared})"
        where = syntax.where(outer, function["generics"])
        named = [
            parameter["name"]
            for parameter in function["generics"]["params"]
            if "lifetime" not in parameter["kind"] and not parameter["name"].startswith("impl ")
        ]
        turbofish = f"::{angled(named)}" if named else ""
        call = f"{path}{turbofish}({', '.join(f'a{n}' for n in range(len(inputs)))})"
        if header["is_async"]:
            yield f"async {head}{output}{where} {{ {call}.await }}"
        else:
            yield f"{'const ' * header['is_const']}{head}{output}{where} {{ {call} }}"
        if header["is_async"] or "impl " in output:
            yield f"{head}{where} {{ is_send({call}) }}{PROBE}"

    def trait(self, path: str, trait: Json) -> Iterator[str]:
        """Implements a trait with its required methods alone, and with all of them."""
        members = self.items(trait["items"])
        if trait["generics"]["params"] or any("function" not in each["inner"] for each in members):
            raise ValueError(f"teach api_uses.py about the generics and associated items of {path}")
        required = [each for each in members if not each["inner"]["function"]["has_body"]]
        for chosen in [members] if required == members else [required, members]:
            methods = " ".join(map(self.method, chosen))
            yield f"#[derive(Debug)] struct Own; impl {path} for Own {{ {methods} }}"
        if trait["bounds"]:
            yield f"fn f(v: impl {path}) -> impl {self.syntax.bounds(trait['bounds'])} {{ v }}"
        if trait["is_dyn_compatible"]:
            yield f"fn f(v: &dyn {path}) {{}}"

    def method(self, member: Json) -> str:
        function, syntax = member["inner"]["function"], self.syntax
        signature, generics = function["sig"], function["generics"]
        inputs = ", ".join(f"{name}: {syntax.type(type_)}" for name, type_ in signature["inputs"])
        output = f" -> {syntax.type(signature['output'])}" if signature["output"] else ""
        is_future = output.startswith(" -> impl std::future::Future")
        head = f"{'async ' * function['header']['is_async']}fn {member['name']}"
        head += f"{angled(syntax.parameters(generics))}({inputs}){output}{syntax.where(generics)}"
        return f"{head} {{ {'async { loop {} }' if is_future else 'loop {}'} }}"
