// Marks each statement of a WGSL shader with its line, in a form that comes through Dawn's
// compiler. The driver turns the marks into debug information, in runtime/tools/src/line_marks.rs.
//
// No line is added before the end, so Dawn's own messages keep their line numbers.

"use strict";

const MARKER = "hornito_line";
/** The name of a variable holds so many bytes, which keeps it within one SPIR-V instruction. */
const PART_BYTES = 16384;
/** Where a statement might start, these continue or end another. */
const NOT_STATEMENTS = new Set(["}", ";", "else", "case", "default", "continuing"]);

/** @typedef {{ text: string, start: number, line: number }} Token */
/** @typedef {{ at: number, text: string }} Insertion */

/**
 * The words and single signs of `code`, without its comments.
 *
 * @param {string} code
 * @returns {Token[]}
 */
function tokenize(code) {
  const pattern = /\/\/[^\n\v\f\r\u0085\u2028\u2029]*|\/\*|\n|\p{XID_Continue}+|[^\p{Pat_WS}]/uy;
  const inComment = /\/\*|\*\/|[^]/uy;
  const tokens = [];
  let line = 1;
  // Block comments nest.
  let comments = 0;
  for (let start = 0; start < code.length; ) {
    const next = comments > 0 ? inComment : pattern;
    next.lastIndex = start;
    const text = next.exec(code)?.[0] ?? " ";
    if (text === "\n") line += 1;
    else if (text === "/*") comments += 1;
    else if (text === "*/") comments -= 1;
    else if (comments === 0 && text !== " " && !text.startsWith("//")) {
      tokens.push({ text, start, line });
    }
    start += text.length;
  }
  return tokens;
}

/**
 * @param {Token[]} tokens
 * @returns {Insertion[]} in the order of the text
 */
function findMarks(tokens) {
  const marks = [];
  let braces = 0;
  // The semicolons of a `for` stand in parentheses.
  let parentheses = 0;
  /** The line of the function that is being read, or 0 outside one. */
  let functionLine = 0;
  let isInCondition = false;
  for (const [index, { text, start, line }] of tokens.entries()) {
    const previous = tokens[index - 1]?.text;
    const call = `${MARKER}(${line}u, true)`;
    const mayStart = previous === "{" || previous === "}" || previous === ";";
    if (functionLine && braces > 0 && parentheses === 0 && mayStart && !NOT_STATEMENTS.has(text)) {
      marks.push({ at: start, text: `${call}; ` });
    }
    // No statement can stand before `else if`, so its mark joins the condition.
    if (isInCondition && (text === "{" || text === "@")) {
      marks.push({ at: start, text: ") " });
      isInCondition = false;
    } else if (text === "if" && previous === "else") {
      marks.push({ at: start + text.length, text: ` ${call} & (` });
      isInCondition = true;
    }

    if (text === "fn") functionLine = line;
    else if (text === "(") parentheses += 1;
    else if (text === ")") parentheses -= 1;
    else if (text === "}" && --braces === 0) functionLine = 0;
    else if (text === "{" && ++braces === 1 && functionLine) {
      marks.push({ at: start + 1, text: `${MARKER}(${functionLine}u, true); ` });
    }
  }
  return marks;
}

/**
 * The function that the marks call.
 *
 * @param {string} code
 * @param {string} file
 * @returns {string}
 */
function marker(code, file) {
  const names = [`hornito_file_${Buffer.from(file).subarray(0, PART_BYTES).toString("hex")}`];
  const bytes = Buffer.from(code);
  for (let start = 0; start < bytes.length; start += PART_BYTES) {
    names.push(`hornito_text_${names.length}_${bytes.toString("hex", start, start + PART_BYTES)}`);
  }
  const variables = names.map((name) => `var ${name} = false;`).join(" ");
  return `\nfn ${MARKER}(line: u32, value: bool) -> bool { ${variables} return value; }\n`;
}

/**
 * @param {string} code
 * @param {string} file what findings call it
 * @returns {string}
 */
function mark(code, file) {
  const tokens = tokenize(code);
  if (tokens.some((token) => token.text === MARKER)) return code;
  let marked = "";
  let copied = 0;
  for (const { at, text } of findMarks(tokens)) {
    marked += code.slice(copied, at) + text;
    copied = at;
  }
  return marked + code.slice(copied) + marker(code, file);
}

module.exports = { mark };
