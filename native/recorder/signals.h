// Saves the trace when a signal is about to end the process.
//
// Our handler only ever takes the place of the default action, and sigaction and signal show it to the app as SIG_DFL.
// So Open MPI, Python and gfortran, which install their handlers only over the default, do as they always do; their
// handlers run untouched; and when one restores the default and raises the signal again, ours is back. It never
// returns to the app: the process dies of the same signal.
//
// One handler of the app's has ours in front of it, unseen in the same way: one for SIGSEGV that does not ask for a
// signal stack, and so could never run after a stack overflow. Ours steps aside at the first fault of another kind.
#pragma once

namespace rhpc {

void WatchFatalSignals();

// Returns unless another thread is dying of a signal, which an exit must not overtake.
void YieldToFatalSignal();

}  // namespace rhpc
