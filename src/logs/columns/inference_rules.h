// The rules of the schema inference that choose the time and the token counts. Each changes a draft in place.
#pragma once

#include "logs/columns/schema_draft.h"

namespace capplan::logs {

/// Chooses another column for the time where no name gives one, or where the named column is worse: it holds no dates,
/// or only the day or hour of a partition, or the time at which a rollup's row was written.
void choose_time_column(SchemaDraft& draft);

/// Returns whether some column gives prompt tokens or output tokens.
bool has_token_columns(const SchemaDraft& draft);

/// Finds the token counts that lie in any JSON object, and the fields of a request that lie in JSON inside a text.
void bind_nested_columns(SchemaDraft& draft);

/// Drops a column such as "input_length" if it equals the length of a text in the same row, and so counts characters.
void drop_character_counts(SchemaDraft& draft);

/// Marks the token columns of a rollup as means if their values cannot be sums.
void detect_mean_tokens(SchemaDraft& draft);

/// Warns if prompt or output tokens have no column, and some column without a role looks as if it could give them.
void warn_of_unused_tokens(SchemaDraft& draft);

}  // namespace capplan::logs
