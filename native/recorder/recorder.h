// What wrappers see of the recorder.
//
//   app thread:   stamp, copy a small event into the thread's own ring, return              thread_log.h
//   collector:    take the events of all rings in order of `end`, let each add its rows     collector.h, sink.h
//                 encode the frames, or sum them past the size cap or behind a slow disk    journal.h
//   writer:       put the bytes in the file                                                 writer.h, trace_file.h
//   watcher:      describe the node, and sample the process once a second                   watcher.h
//   sampler:      take the call stacks of the app's threads                                 sampling.h
//
// An event is a trivially copyable struct, a multiple of 8 bytes long, that begins with its times:
//
//   Ticks start, end;
//   void Record(Sink& sink, std::string_view extra) const;   // it ended: add its rows
//   void Describe(Sink& sink) const;                         // OpenCall only: add the rows of a call in progress
//
// Both run on the collector alone, so what they keep (communicators, requests, sequence numbers) needs no lock.
// Record runs for every event, also while recording is paused or capped, so that numbering never slips; the recorder
// drops or sums the rows afterwards. Describe changes nothing. Neither may call MPI, RCCL or a GPU runtime.
//
// Static objects of this library are never destroyed, and `atexit` does nothing in it: events come until the very end.
#pragma once
#include "base/json.h"
#include "format/frame.h"
#include "process/settings.h"
#include "recorder/flush_hooks.h"
#include "recorder/info.h"
#include "recorder/lifecycle.h"
#include "recorder/pauses.h"
#include "recorder/sink.h"
#include "recorder/thread_log.h"
#include "recorder/ticks.h"
#include "recorder/unseen.h"
