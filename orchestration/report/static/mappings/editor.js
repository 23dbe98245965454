// The controls that say what fills one field: a column, an expression, a literal, a context value or nothing.

const TYPING_PAUSE = 600;
const OTHER_SOURCES = { expression: "SQL expression", literal: "Literal value", context: "Context value" };
const NUMBER_TYPE = /int|double|float|decimal/;

const byPerson = (mapping) => ({ kind: "source", confidence: 1, why: "", reviewed: true, ...mapping });

/** The value of the list's option for a mapping. */
function sourceKey(mapping) {
  if (!mapping) return "";
  if (mapping.kind !== "source") return mapping.kind;
  return mapping.source_field && !(mapping.source_fields?.length > 1) ? `column:${mapping.source_field}` : "expression";
}

const sourceText = (key) => OTHER_SOURCES[key] ?? (key.replace("column:", "") || "Not mapped");

function sourceOptions(field) {
  const group = (label, options) => options.length > 0 && element("optgroup", { label }, options);
  const column = (name, text = name) => option(`column:${name}`, text);
  const likely = field.alternatives.map((each) => column(each.source_field, `${each.source_field} (${percent(each.confidence)})`));
  const inputs = [...groupBy(joinedFields() ?? [], (each) => each.input)];
  return [
    option("", "Not mapped"),
    Object.entries(OTHER_SOURCES).map((each) => option(...each)),
    group("Also likely", likely),
    inputs.map(([alias, fields]) => group(alias, fields.map((each) => column(each.name)))),
  ].flat();
}

function mappingFor(field, key) {
  const suggested = suggestedFor(field.name);
  if (key === "") return suggested ? null : undefined;
  if (key === "expression") return byPerson({ expression: completed(field.name)?.expression ?? "", type: completed(field.name)?.type });
  if (key === "literal") return byPerson({ kind: key, value: "" });
  if (key === "context") return byPerson({ kind: key, value: /date|time/.test(field.type) ? "run.started_at" : "source.name" });
  if (key === sourceKey(suggested)) return { ...suggested, reviewed: true };
  // It is not marked as reviewed, as weir may have to guess its conversion.
  return byPerson({ source_field: key.replace("column:", ""), reviewed: false });
}

/** Text stays text, unless the field is a number or a Boolean and the text is exactly one. */
function typedLiteral(field, text) {
  if (NUMBER_TYPE.test(field.type) && /^-?(\d{1,15}|(?=.{3,16}$)\d+\.\d+)$/.test(text)) return Number(text);
  return field.type === "boolean" && /^(true|false)$/i.test(text) ? /^t/i.test(text) : text;
}

/** Returns its `element`, and a `reset` for when the mapping has been replaced from outside. */
function mappingEditor(field, number) {
  const list = element("select", { "aria-label": `Source of ${field.name}` });
  const detail = element("div");

  function set(mapping, pause) {
    correct(field.name, mapping);
    trySoon(field.name, pause);
  }

  function typed(control, value, toMapping) {
    control.value = value;
    return on(control, "input", () => set(byPerson(toMapping(control.value)), TYPING_PAUSE));
  }

  function tenantControl() {
    const tenant = element("input", { "aria-label": "Tenant", placeholder: "The tenant's id", value: work.tenant });
    return on(tenant, "input", () => {
      work.tenant = tenant.value.trim();
      set(mappingOf(field.name), TYPING_PAUSE);
    });
  }

  const controls = {
    expression: ({ expression, type }) => {
      const attributes = { rows: 2, spellcheck: "false", placeholder: "DuckDB SQL over the inputs' columns", "aria-label": `Expression for ${field.name}` };
      return typed(element("textarea", attributes), expression, (text) => ({ expression: text, type }));
    },
    literal: ({ value }) => {
      const allowed = field.type === "boolean" ? [true, false] : field.options;
      const input = element("input", { list: `allowed-${number}`, placeholder: "The value", "aria-label": `Value of ${field.name}` });
      return [
        typed(input, value ?? "", (text) => ({ kind: "literal", value: typedLiteral(field, text) })),
        element("datalist", { id: `allowed-${number}` }, allowed.map((each) => option(asText(each)))),
      ];
    },
    context: ({ value }) => [
      select({ id: `context-${number}`, "aria-label": `Context value of ${field.name}` }, constants.contextKeys.map((key) => [key]), value, (key) => {
        set(byPerson({ kind: "context", value: key }));
        drawDetail();
      }),
      value === "tenant.id" && tenantControl(),
    ],
  };

  function drawDetail() {
    const mapping = mappingOf(field.name);
    fill(detail, controls[sourceKey(mapping)]?.(mapping));
  }

  /** A list gets its options only when it is used, as there may be hundreds of lists of hundreds of columns. */
  function drawList(options) {
    const key = sourceKey(mappingOf(field.name));
    fill(list, options);
    if (![...list.options].some((each) => each.value === key)) list.append(option(key, sourceText(key)));
    list.value = key;
  }

  function reset() {
    drawList(list.matches(":focus") ? sourceOptions(field) : []);
    drawDetail();
  }

  function choose(key) {
    set(mappingFor(field, key));
    list.value = key;
    drawDetail();
  }

  const open = () => list.length === 1 && drawList(sourceOptions(field));
  for (const event of ["focus", "pointerdown"]) on(list, event, open);
  on(list, "change", () => choose(list.value));
  reset();
  return {
    element: element("div", {}, list, detail),
    reset,
    focus: () => list.focus(),
    editSql() {
      open();
      choose("expression");
      find("textarea", detail).focus();
    },
  };
}
