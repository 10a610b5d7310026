// Package onearena, when imported, lets a program that links the C library start under "ulimit -v".
//
// Go links glibc for name lookups wherever a C compiler is installed, and glibc then reserves 64 MB of
// addresses for each thread. That exhausts a cap of 1 GB before main runs, and only the environment
// can prevent it.
package onearena
