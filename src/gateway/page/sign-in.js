// The panel takes the token out of its address, so a reload lands here. A token that was refused is not tried again.
const kept = sessionStorage.getItem("token");
sessionStorage.removeItem("token");
if (kept) location.replace(`/?${new URLSearchParams({ token: kept })}`);
