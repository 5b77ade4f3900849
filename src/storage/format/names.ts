/** PostgreSQL refuses to look into JSON that has a NUL or half a surrogate pair anywhere. */
export function isQueryable(text: string): boolean {
  return !/[\0\p{Cs}]/u.test(text);
}

/** Whether it can be a key of a JSON object, and not be taken for a tag. */
export function isPlainName(name: string): boolean {
  return name[0] !== "$" && name !== "__proto__" && isQueryable(name);
}
