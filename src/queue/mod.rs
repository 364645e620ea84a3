//! Work for other machines, through PostgreSQL.
