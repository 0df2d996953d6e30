// JSON Schema for what `JSON.stringify` makes of a value of a TypeScript type.
import ts from 'typescript';

export type Schema = Readonly<Record<string, unknown>>;

const { TypeFlags, SymbolFlags } = ts;
const PLAIN: readonly [ts.TypeFlags, Schema][] = [
  [TypeFlags.StringLike, { type: 'string' }],
  [TypeFlags.NumberLike, { type: 'number' }],
  [TypeFlags.Boolean, { type: 'boolean' }],
  [TypeFlags.Null, { type: 'null' }],
  [TypeFlags.NonPrimitive, { type: 'object' }],
  [TypeFlags.Unknown, {}],
  [TypeFlags.Never, { not: {} }],
];

export const isAbsent = (type: ts.Type): boolean => (type.flags & TypeFlags.VoidLike) !== 0;
export const membersOf = (type: ts.Type): readonly ts.Type[] => (type.isUnion() ? type.types : [type]);

/** The compiler orders unions and mapped types by when it met each part, which any edit may change. */
const inOrder = <T>(items: Iterable<T>, keyOf: (item: T) => string): T[] =>
  [...items].sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));

export class TypeSchemas {
  readonly #checker: ts.TypeChecker;
  readonly #names = new Map<ts.Type, string>();
  readonly #named = new Map<string, Schema>();

  constructor(checker: ts.TypeChecker) {
    this.#checker = checker;
  }

  /** The named types that schemas have referred to. */
  components(): Record<string, Schema> {
    return Object.fromEntries(inOrder(this.#named, ([name]) => name));
  }

  of(type: ts.Type): Schema {
    return this.anyOf(membersOf(type));
  }

  anyOf(types: readonly ts.Type[]): Schema {
    const present = types.filter((type) => !isAbsent(type));
    const literals = present.map((type) => this.#valueOf(type));
    const values = inOrder(new Set(literals.flatMap((value) => value ?? [])), String);
    const enums = ['string', 'number', 'boolean'].flatMap((type) => {
      const some = values.filter((value) => typeof value === type);
      if (some.length === 0) return [];
      return type === 'boolean' && some.length === 2 ? { type } : { type, enum: some };
    });
    const others = present.filter((_, at) => literals[at] === undefined).map((type) => this.#single(type));
    const distinct = new Map([...enums, ...others].map((schema) => [JSON.stringify(schema), schema]));
    const [first = { type: 'null' }, ...rest] = inOrder(distinct, ([text]) => text.replace('{"type":"null"', '~')).map(
      ([, schema]) => schema,
    );
    return rest.length === 0 ? first : { anyOf: [first, ...rest] };
  }

  #valueOf(type: ts.Type): string | number | boolean | undefined {
    if (type.isStringLiteral() || type.isNumberLiteral()) return type.value;
    return type.flags & TypeFlags.BooleanLiteral ? this.#checker.typeToString(type) === 'true' : undefined;
  }

  #single(type: ts.Type): Schema {
    const checker = this.#checker;
    const plain = PLAIN.find(([flags]) => type.flags & flags);
    if (plain) return plain[1];
    if (checker.isArrayLikeType(type) && !(type.flags & TypeFlags.Any)) {
      const item = type.getNumberIndexType();
      return { type: 'array', items: item ? this.of(item) : {} };
    }
    const isData = (type.flags & (TypeFlags.Object | TypeFlags.Intersection)) !== 0;
    if (
      !isData ||
      type.getCallSignatures().length > 0 ||
      type.getProperties().some(({ flags }) => flags & SymbolFlags.Method)
    )
      throw new Error(`${checker.typeToString(type)} does not say what JSON it becomes.`);
    const symbol = this.#symbolNaming(type);
    if (!symbol) return this.#object(type);
    return { $ref: `#/components/schemas/${this.#names.get(type) ?? this.#define(type, symbol)}` };
  }

  /** Nothing for a generic, whose name does not tell its instances apart. */
  #symbolNaming(type: ts.Type): ts.Symbol | undefined {
    if (type.aliasSymbol) return type.aliasTypeArguments ? undefined : type.aliasSymbol;
    return type.isClassOrInterface() ? type.symbol : undefined;
  }

  #define(type: ts.Type, symbol: ts.Symbol): string {
    let { name } = symbol;
    for (let count = 2; this.#named.has(name); count++) name = `${symbol.name}${count}`;
    this.#names.set(type, name);
    // Taken before its fields are read, since one of them may lead back here.
    this.#named.set(name, {});
    this.#named.set(name, { ...this.#described(symbol), ...this.#object(type) });
    return name;
  }

  #object(type: ts.Type): Schema {
    const fields = inOrder(type.getProperties(), ({ name }) => name)
      .map((symbol) => ({ symbol, members: membersOf(this.#checker.getTypeOfSymbol(symbol)) }))
      .filter(({ members }) => !members.every(isAbsent));
    const required = fields
      .filter(({ symbol, members }) => !(symbol.flags & SymbolFlags.Optional) && !members.some(isAbsent))
      .map(({ symbol }) => symbol.name);
    const properties = fields.map(
      ({ symbol, members }) => [symbol.name, { ...this.#described(symbol), ...this.anyOf(members) }] as const,
    );
    const rest = type.getStringIndexType();
    return {
      type: 'object',
      ...(required.length > 0 && { required }),
      ...(properties.length > 0 && { properties: Object.fromEntries(properties) }),
      ...(rest && { additionalProperties: this.of(rest) }),
    };
  }

  #described(symbol: ts.Symbol): Schema {
    const description = ts.displayPartsToString(symbol.getDocumentationComment(this.#checker)).replaceAll('\n', ' ');
    return description ? { description } : {};
  }
}
