! Rank 1 spends longer than its peers in two procedures, and prints how long by its own clock.
module physics
  use iso_c_binding
  implicit none
  real(8) :: running_seconds = 0, blocked_seconds = 0
  integer, volatile :: steps_done = 0

  interface
    integer(c_int) function usleep(microseconds) bind(c)
      import
      integer(c_int), value :: microseconds
    end function
  end interface

contains

  real(8) function now()
    integer(8) :: count, rate
    call system_clock(count, rate)
    now = real(count, 8) / rate
  end function

  subroutine slow_running()
    real(8) :: start, used, used_before
    integer, volatile :: counted
    integer :: index
    start = now()
    call cpu_time(used_before)
    do
      do index = 1, 1000000
        counted = index
      end do
      call cpu_time(used)
      if (used > used_before + 0.3) exit
    end do
    running_seconds = running_seconds + now() - start
  end subroutine

  subroutine slow_blocked(seconds)
    real(8), value :: seconds
    real(8) :: start
    start = now()
    if (usleep(int(1e6 * seconds)) /= 0) stop 1
    blocked_seconds = blocked_seconds + now() - start
  end subroutine

  subroutine step(is_slow)
    logical, intent(in) :: is_slow
    real(8) :: start
    start = now()
    if (is_slow) call slow_running()
    if (is_slow) call slow_blocked(0.6 * (now() - start))
    steps_done = steps_done + 1
  end subroutine
end module

program planted
  use mpi
  use physics
  implicit none
  integer :: rank, error, index
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do index = 1, 4
    call step(rank == 1)
    call MPI_Barrier(MPI_COMM_WORLD, error)
  end do
  if (rank == 1) print '(2f10.6)', running_seconds, blocked_seconds
  call MPI_Finalize(error)
end program
