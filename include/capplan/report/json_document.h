// What all of capplan's JSON documents share: the `kind`, `format_version` and `findings` around each body.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "capplan/diff/causes.h"
#include "capplan/io/json_fields.h"
#include "capplan/io/json_output.h"

namespace capplan {

/// The version of JSON Schema in which capplan's schemas are written.
constexpr const char* kSchemaDialect = "http://json-schema.org/draft-07/schema#";

/// Returns a whole document: its kind and the format's version, then the fields of `body`, and last the findings.
Json make_json_document(std::string_view kind, Json body, const Findings& findings);

/// Returns that document as the text of a file.
std::string format_json_document(std::string_view kind, Json body, const Findings& findings);

/// Returns the text of the JSON Schema for documents of this kind, whose body has the given schema.
std::string format_document_schema(std::string_view kind, std::string_view title, const Json& body_schema);

/// Names the fields of a finding, which are the same in every document.
void describe_finding_fields(JsonFields& fields, Finding& finding);

/// Returns the findings as a JSON list.
Json findings_json(const Findings& findings);

/// Returns the value of a plan key, or null for a key that is not set.
Json key_value_json(const std::optional<Value>& value);

/// Returns an object with the key, its `old` value and its `new` one.
Json key_change_json(const KeyChange& change);

}  // namespace capplan
