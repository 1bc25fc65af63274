// Recognises the documents that capplan writes, so that -o replaces only one of the same kind.
#pragma once

#include <string>

namespace capplan::cli {

struct DocumentKind {
  std::string name;    ///< The `kind` of its JSON, such as "check", or the name of an export or a schema.
  std::string format;  ///< "json", "markdown", "html" or "csv". It is empty for a document that has one form.

  bool operator==(const DocumentKind&) const = default;
};

/// Returns a kind without a name if capplan did not write the file.
DocumentKind identify_document(const std::string& path);
/// Returns a phrase such as "a check report in JSON".
std::string describe_document(const DocumentKind& kind);

/// Refuses a regular file that holds anything but white space or a document of this kind.
void check_replaceable(const std::string& path, const DocumentKind& kind);

}  // namespace capplan::cli
