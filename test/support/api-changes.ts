// Compares two versions of a declaration file with TypeScript's own checker.
import ts from "typescript";

/**
 * Lists what `before` declares and `after` has lost: exports, fields at any depth, parameters and members of unions.
 * A field that has become optional or required counts too. Additions don't.
 */
export function lostDeclarations(program, before, after) {
  const checker = program.getTypeChecker();
  const membersOf = (type) => (type.isUnion() ? type.types : [type]);
  const isOptional = ({ flags }) => Boolean(flags & ts.SymbolFlags.Optional);
  const isOurs = (symbol) => symbol.declarations?.some((it) => it.getSourceFile() === program.getSourceFile(before));
  const hasFields = ({ flags }) => flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection);

  function compare(old, now, path, parents = []) {
    if (old === now || parents.includes(old)) return [];
    return membersOf(old).flatMap((member) => {
      if (member.flags & ts.TypeFlags.TypeParameter) return [];
      const lost = [`${path} is no longer ${checker.typeToString(member)}`];
      if (!hasFields(member)) return checker.isTypeAssignableTo(member, now) ? [] : lost;
      // In a union, the member with the fewest losses is taken to be the same one.
      const candidates = membersOf(now).filter(hasFields);
      const losses = candidates.map((it) => compareObjects(member, it, path, [...parents, old]));
      return losses.sort((a, b) => a.length - b.length)[0] ?? lost;
    });
  }

  function compareObjects(old, now, path, parents) {
    const pairwise = (olds, news, label) =>
      olds.flatMap((it, index) =>
        news[index] ? compare(it, news[index], path + label, parents) : `${path + label} is gone`,
      );
    const argumentsOf = (type) => (type.objectFlags & ts.ObjectFlags.Reference ? checker.getTypeArguments(type) : []);
    const valuesOf = (type) => checker.getIndexInfosOfType(type).map((it) => it.type);
    const signatureOf = (type) =>
      [...type.getCallSignatures(), ...type.getConstructSignatures()].flatMap((it) => [
        it.getReturnType(),
        ...it.parameters.map((parameter) => checker.getTypeOfSymbol(parameter)),
      ]);
    const fields = old
      .getProperties()
      .filter(isOurs)
      .flatMap((field) => {
        const [kept, at] = [now.getProperty(field.name), `${path}.${field.name}`];
        if (!kept) return `${at} is gone`;
        if (isOptional(kept) !== isOptional(field)) return `${at} is now ${isOptional(kept) ? "optional" : "required"}`;
        return compare(checker.getTypeOfSymbol(field), checker.getTypeOfSymbol(kept), at, parents);
      });
    const isGeneric = argumentsOf(old).length > 0;
    return [
      ...fields,
      ...(isGeneric
        ? pairwise(argumentsOf(old), argumentsOf(now), "<>")
        : pairwise(valuesOf(old), valuesOf(now), "[]")),
      ...pairwise(signatureOf(old), signatureOf(now), "()"),
    ];
  }

  const exportsOf = (file) => checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)));
  function typeOf(exported) {
    const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
    const isValue = symbol.flags & ts.SymbolFlags.Value;
    return isValue ? checker.getTypeOfSymbol(symbol) : checker.getDeclaredTypeOfSymbol(symbol);
  }
  return exportsOf(before).flatMap((old) => {
    const now = exportsOf(after).find(({ name }) => name === old.name);
    return now ? compare(typeOf(old), typeOf(now), old.name) : `${old.name} is gone`;
  });
}
