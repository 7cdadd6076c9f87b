// Sums rows by API, name and call site, in bounded memory. Counts and times stay exact past the bound: first new sites
// are left out, then new names are summed as one.
#pragma once
#include <array>
#include <map>
#include <string>
#include <tuple>

#include "format/frame.h"
#include "recorder/sample_totals.h"

namespace rhpc {

class Totals {
 public:
  // Call it before adding rows of another frame.
  void ForgetTextIds() { recent_.fill({}); }

  // Rows `from` up to `to`. Those of a table that holds no events are passed over.
  void Add(const Frame& frame, size_t table, size_t from, size_t to);

  void CopyTo(Frame& frame) const;

  // Halves the bound until it is cleared. What took longest keeps its site and name.
  void Shrink();
  void Clear();

  // Counter values, which are not all of a kind that may be summed.
  uint64_t unsummed_rows() const { return unsummed_rows_; }

 private:
  struct Recent {
    int64_t api = -1, name = 0, site = 0;
    TotalRow* total = nullptr;
  };

  void AddCalls(const Frame& frame, size_t from, size_t to);
  void AddRun(const Frame& frame, const CallRow& row);
  void Add(const Frame& frame, const TotalRow& part);
  TotalRow& Find(int64_t api, std::string_view name, std::string_view site);

  std::map<std::tuple<int64_t, std::string, std::string>, TotalRow, std::less<>> totals_;
  SampleTotals samples_;
  size_t bytes_ = 0;
  int halvings_ = 0;
  std::array<Recent, 256> recent_{};
  uint64_t unsummed_rows_ = 0;
};

}  // namespace rhpc
