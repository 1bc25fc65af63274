#pragma once

#include "capplan/report/record.h"

namespace capplan {

struct SavedFinding {
  std::string code;
  std::string severity;
  std::string pool;
  std::string variant;
  std::string key;
  std::string message;
  bool withholds_order = false;
};

/// A finding in any JSON document.
const record::Record<Finding, SavedFinding>& finding_record();

}  // namespace capplan
