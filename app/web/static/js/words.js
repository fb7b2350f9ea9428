// Numbers, dates and names as people read them.

export const NONE = "–";
const numbers = (options) => new Intl.NumberFormat("en", { signDisplay: "negative", ...options });
const TWO_DECIMALS = numbers({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const SIGNIFICANT = numbers({ maximumSignificantDigits: 2 });
const ABBREVIATIONS = /\b(id|vcf|sd|auc)\b/g;

export const whole = (value) => (value == null ? NONE : value.toLocaleString("en"));
export const decimal = (value) => (value == null ? NONE : TWO_DECIMALS.format(value));
/** A figure in a trait's own units, which may be tiny. */
export const measure = (value) => (value && Math.abs(value) < 0.005 ? SIGNIFICANT.format(value) : decimal(value));
export const percent = (share) => (share == null ? NONE : `${+(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`);
export const finePercent = (share) => (share == null ? NONE : `${(100 * share).toFixed(1)}%`);
export const counted = (count, noun, plural = `${noun}s`) => `${whole(count)} ${count === 1 ? noun : plural}`;
export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const spaced = (name) => name.replaceAll("_", " ").replace(ABBREVIATIONS, (word) => word.toUpperCase());
export const titled = (name) => spaced(name).replace(/^./, (letter) => letter.toUpperCase());
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

export function plain(value) {
  if (value == null) return NONE;
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (Array.isArray(value)) return value.map(plain).join(", ");
  if (typeof value !== "object") return String(value);
  const given = Object.entries(value).filter(([, part]) => part != null && part.length !== 0);
  return given.map(([name, part]) => `${spaced(name)}: ${plain(part)}`).join("; ");
}

function traitName({ column, combine }) {
  return Array.isArray(column) ? `${combine} of ${column.join(", ")}` : column;
}

export const subjectOf = (model) => (model.trait ? traitName(model.trait) : model.label);

/** What a model was fitted across, if anything. */
export function scopeOf({ environments, pooled, provenance: { traits } }) {
  if (environments) return `${counted(environments.length, "environment")}${pooled ? ", pooled" : ""}`;
  return traits && `with ${counted(traits.length - 1, "other trait")}`;
}

export function sizeOf({ samples, markers, records }) {
  const rest = markers == null ? records > samples && counted(records, "record") : counted(markers, "marker");
  return dotted(counted(samples, "sample"), rest);
}
