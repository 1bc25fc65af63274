#pragma once

#include "capplan/report/reports.h"
#include "report/phrases.h"

/// The parts of a plan's report. Each adds its heading, or nothing where it has nothing to say.
namespace capplan::section {

Text headline(const PoolResult& pool);
Text order_text(const PoolResult& pool);
/// How far the capacity can be trusted, and what it assumes.
Text trust_text(const PoolResult& pool);
/// The grade in a few plain words: "replayed on this log".
std::string grade_text(const PoolResult& pool);

void sizing(Document& document, const PoolResult& pool);
void what_if(Document& document, const PoolResult& pool);
void options(Document& document, const PoolResult& pool);
void risk(Document& document, const PoolResult& pool);
void schedule(Document& document, const PoolResult& pool);
void cost(Document& document, const PoolResult& pool);
void triggers(Document& document, const PoolResult& pool);
void demand(Document& document, const PoolResult& pool);
void capacity(Document& document, const PoolResult& pool);
void memory(Document& document, const PoolResult& pool);
void pooling(Document& document, const PoolResult& pool);
void replay(Document& document, const PoolResult& pool);
void admission(Document& document, const PoolResult& pool);
void inputs(Document& document, const PoolResult& pool);

/// Across pools.
Text fleet_headline(const PlanResult& plan);
void pools(Document& document, const PlanResult& plan);
void orders(Document& document, const PlanResult& plan);

}  // namespace capplan::section
