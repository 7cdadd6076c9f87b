! As truncations.c, for MPI_Waitall on a plain and on a persistent receive.
program truncation
  implicit none
  include 'mpif.h'
  integer :: rank, error, result, class, persistent, requests(1), data(2)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, error)
  call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN, error)
  data = 0
  do persistent = 0, 1
    if (rank == 0) call MPI_Send(data, 2, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, error)
    call MPI_Barrier(MPI_COMM_WORLD, error)
    if (rank == 0) cycle
    if (persistent == 1) then
      call MPI_Recv_init(data, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, requests(1), error)
      call MPI_Start(requests(1), error)
    else
      call MPI_Irecv(data, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, requests(1), error)
    end if
    call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, result)
    call MPI_Error_class(result, class, error)
    print *, class, requests(1) == MPI_REQUEST_NULL
  end do
  call MPI_Finalize(error)
end program
