! The same calls through mpif.h, `use mpi` (-DMODULE) or `use mpi_f08` (-DF08), on two ranks.
program bindings
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if defined(F08)
  type(MPI_Comm) :: copy
  type(MPI_Request) :: requests(2)
  type(MPI_Status) :: status
  type(MPI_File) :: file
#else
#if !defined(MODULE)
  include 'mpif.h'
#endif
  integer :: copy, requests(2), status(MPI_STATUS_SIZE), file
#endif
  integer :: rank, error, which, count, poll
  logical :: found
  double precision :: sent(10), received(10)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)
  sent = rank + 1
  call MPI_Irecv(received, 10, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, requests(1), error)
  call MPI_Isend(sent, 3, MPI_DOUBLE_PRECISION, 1 - rank, 4, copy, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  call MPI_Waitany(0, requests, which, status, error)
  call MPI_Sendrecv(sent, 2, MPI_DOUBLE_PRECISION, 1 - rank, 5, received, 10, MPI_DOUBLE_PRECISION, 1 - rank, 5, &
                    copy, status, error)
  call MPI_Get_count(status, MPI_DOUBLE_PRECISION, count, error)
  call MPI_Allreduce(MPI_IN_PLACE, sent, 5, MPI_DOUBLE_PRECISION, MPI_SUM, copy, error)
  call MPI_Barrier(copy, error)
  do poll = 1, 5000
    call MPI_Iprobe(MPI_ANY_SOURCE, 9, copy, found, status, error)
  end do
  call MPI_File_open(copy, 'named in Fortran', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, error)
  call MPI_File_close(file, error)
  call MPI_Comm_free(copy, error)
  call MPI_Finalize(error)
  if (count /= 2 .or. nint(sent(1)) /= 3) stop 1
end program
