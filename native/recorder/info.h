// What the trace says of the process besides its events. Any thread may add to it, also before recording starts.
#pragma once
#include <mutex>
#include <string>
#include <string_view>

#include "base/json.h"

namespace rhpc {

// Adds a top-level key to the process's info (aggregator/model/process-info.ts). `json` is its value.
void SetInfo(std::string_view key, std::string json);

// Kept in the trace, once for each `topic`. The rank that speaks for the job also prints it.
void Notice(std::string_view topic, std::string_view message);

// For the recorder itself.

void SetInfoUnlessSet(std::string_view key, std::string json);

// Appends to a key whose value is a list. False if the item is there already, or the list is full.
bool AddToInfoList(std::string_view key, const std::string& json);

// One line on standard error.
void Say(std::string_view message);

// Moves the keys that were set since the last call into `info`.
void TakeNewInfo(JsonObject& info);
void CopyAllInfo(JsonObject& info);

void KeepInfoInChild();
std::mutex& InfoLock();

}  // namespace rhpc
