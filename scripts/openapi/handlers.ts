// What only the source knows of a route: the type that its handler returns, and how it reads its query.
import ts from 'typescript';
import { TypeSchemas, isAbsent, membersOf, type Schema } from './type-schemas.ts';

export interface Handler {
  /** Absent when the reply has no body. */
  readonly reply: Schema | 'bytes' | undefined;
  readonly parameters: ReadonlyMap<string, Schema>;
}

function* callsIn(node: ts.Node): Generator<ts.CallExpression> {
  const children: ts.Node[] = [];
  node.forEachChild((child) => void children.push(child));
  if (ts.isCallExpression(node)) yield node;
  for (const child of children) yield* callsIn(child);
}

function compile(root: string): ts.Program {
  const fail = ({ messageText }: ts.Diagnostic): never => {
    throw new Error(ts.flattenDiagnosticMessageText(messageText, '\n'));
  };
  const host = { ...ts.sys, onUnRecoverableConfigFileDiagnostic: fail };
  const options = ts.getParsedCommandLineOfConfigFile(`${root}/tsconfig.json`, {}, host)?.options ?? {};
  return ts.createProgram([`${root}/src/app/cloud.ts`], options);
}

export class Handlers {
  readonly schemas: TypeSchemas;
  readonly #checker: ts.TypeChecker;
  /** The argument of each call of `route` or `openRoute`, by its path. */
  readonly #specs = new Map<string, ts.ObjectLiteralExpression[]>();

  constructor(root: string) {
    const program = compile(root);
    this.#checker = program.getTypeChecker();
    this.schemas = new TypeSchemas(this.#checker);
    for (const file of program.getSourceFiles()) {
      if (file.isDeclarationFile) continue;
      for (const {
        expression,
        arguments: [spec],
      } of callsIn(file)) {
        const isRoute = ts.isIdentifier(expression) && ['route', 'openRoute'].includes(expression.text);
        if (!isRoute || !spec || !ts.isObjectLiteralExpression(spec)) continue;
        const path = this.#pathOf(spec);
        this.#specs.set(path, [...(this.#specs.get(path) ?? []), spec]);
      }
    }
  }

  of({ method, path }: { method: string; path: string }): Handler {
    const found = (this.#specs.get(path) ?? []).filter((spec) => this.#textOf(this.#field(spec, 'method')) === method);
    const [spec] = found;
    if (!spec || found.length > 1) throw new Error(`The source has ${found.length} routes for ${method} ${path}.`);
    const parameters = new Map<string, Schema>();
    this.#readParameters(spec, parameters, new Set());
    return { reply: this.#replyOf(spec), parameters };
  }

  /** Without asking for the type of the whole route, which for all of OpenStack's would take long. */
  #pathOf({ properties }: ts.ObjectLiteralExpression): string {
    const property = properties.find(({ name }) => name?.getText() === 'path');
    const given = property && ts.isPropertyAssignment(property) ? property.initializer : property?.name;
    if (!given) return '';
    if (ts.isStringLiteral(given)) return given.text;
    const textOf = (node: ts.Node): string => {
      const symbol = ts.isShorthandPropertyAssignment(node.parent)
        ? this.#checker.getShorthandAssignmentValueSymbol(node.parent)
        : this.#checker.getSymbolAtLocation(node);
      return this.#textOf(symbol && this.#checker.getTypeOfSymbol(symbol)) ?? '?';
    };
    if (!ts.isTemplateExpression(given)) return textOf(given);
    return given.head.text + given.templateSpans.map((span) => textOf(span.expression) + span.literal.text).join('');
  }

  #textOf(type: ts.Type | undefined): string | undefined {
    return type?.isStringLiteral() ? type.value : undefined;
  }

  #field(spec: ts.Node, name: string): ts.Type | undefined {
    const symbol = this.#checker.getTypeAtLocation(spec).getProperty(name);
    return symbol && this.#checker.getTypeOfSymbol(symbol);
  }

  #replyOf(spec: ts.Node): Handler['reply'] {
    const returned = this.#field(spec, 'handle')?.getCallSignatures()[0]?.getReturnType();
    const awaited = returned && this.#checker.getAwaitedType(returned);
    if (!awaited) throw new Error(`No handler was found in ${spec.getSourceFile().fileName}.`);
    const bodies = membersOf(awaited).flatMap((type) => {
      const content = type.getSymbol()?.name === 'Reply' ? type.getProperty('content') : undefined;
      return membersOf(content ? this.#checker.getTypeOfSymbol(content) : type);
    });
    if (bodies.every(isAbsent)) return undefined;
    return bodies.some((type) => type.getSymbol()?.name === 'Readable') ? 'bytes' : this.schemas.anyOf(bodies);
  }

  /** Notes each use of a `Query`, here and in whatever is handed the request or its query. */
  #readParameters(node: ts.Node, found: Map<string, Schema>, seen: Set<ts.Node>): void {
    seen.add(node);
    for (const call of callsIn(node)) {
      const declaration = this.#checker.getResolvedSignature(call)?.declaration;
      if (!declaration || seen.has(declaration) || declaration.getSourceFile().isDeclarationFile) continue;
      if (
        ts.isMethodDeclaration(declaration) &&
        ts.isClassDeclaration(declaration.parent) &&
        declaration.parent.name?.text === 'Query'
      ) {
        const [first] = call.arguments;
        const name = first && this.#textOf(this.#checker.getTypeAtLocation(first));
        const schema = this.#parameterRead(declaration.name.getText(), call);
        if (name !== undefined && schema) found.set(name, schema);
      } else if (call.arguments.some((argument) => /\b(query|request)\b/.test(argument.getText()))) {
        this.#readParameters(declaration, found, seen);
      }
    }
  }

  #parameterRead(reader: string, call: ts.CallExpression): Schema | undefined {
    if (reader === 'all') return { type: 'array', items: { type: 'string' } };
    if (reader === 'time') return { type: 'string', format: 'date-time' };
    if (reader === 'boolean' || reader === 'choice') return this.schemas.of(this.#checker.getTypeAtLocation(call));
    if (reader !== 'integer') return undefined;
    const least = call.arguments[1] && this.#checker.getTypeAtLocation(call.arguments[1]);
    return { type: 'integer', minimum: least?.isNumberLiteral() ? least.value : 0 };
  }
}
