! Calls MPI through its Fortran bindings and a thin wrapper.
module parallel
  use mpi_f08
contains
  subroutine total(x)
    call MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_REAL, MPI_SUM, MPI_COMM_WORLD)  ! in total
  end subroutine
end module

module physics
  use parallel
contains
  subroutine pressure(x)
    call total(x)  ! in pressure
    x = x / 2
  end subroutine

  subroutine energy(x)
    call total(x)  ! in energy
    x = x / 3
  end subroutine
end module

program simulation
  use physics
  call MPI_Init()
  x = 1
  call pressure(x)
  call energy(x)
  call MPI_Finalize()
end program
