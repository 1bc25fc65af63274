// Escapes text so that it stays text in HTML and in Markdown.
#pragma once

#include <string>
#include <string_view>

namespace capplan {

/// Escapes text for the content of an HTML or SVG element, or for an attribute in double quotes.
std::string escape_html(std::string_view text);

/// Escapes the characters that Markdown would read as markup inside a line. It also keeps GitHub from turning the text
/// into a link, a mention of a person or a reference to an issue.
std::string escape_markdown(std::string_view text);

/// Returns whether a Markdown line that starts with this word would become a list, a heading, a rule, a quotation or
/// a block of code.
bool starts_markdown_block(std::string_view word);

}  // namespace capplan
