// Recognises the documents that capplan writes, so that -o replaces only one of the same kind.
#pragma once

#include <string>

namespace capplan::cli {

/// What a file holds. A kind without a name stands for anything that capplan did not write.
struct DocumentKind {
  std::string name;    ///< The `kind` of its JSON, such as "check", or the name of an export or a schema.
  std::string format;  ///< "json", "markdown", "html" or "csv". It is empty for a document that has one form.

  bool operator==(const DocumentKind&) const = default;
};

/// Reads a file and returns its kind, which has no name if capplan did not write it.
DocumentKind identify_document(const std::string& path);

/// Returns a phrase such as "a check report in JSON".
std::string describe_document(const DocumentKind& kind);

/// Throws InputError if `path` is a regular file that holds anything but white space or a document of this kind.
void check_replaceable(const std::string& path, const DocumentKind& kind);

}  // namespace capplan::cli
